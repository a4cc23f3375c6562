"""Starting jobs that live in ODI, Kettle, Hop or Talend, through the tool's own launcher."""
