"""Files in and out: readers turn bytes into plain records, writers turn values into bytes."""
