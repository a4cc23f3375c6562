"""What each server command does. These modules can be imported before Django is set up."""
