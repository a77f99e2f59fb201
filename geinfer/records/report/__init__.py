"""What a summary says, section by section, as one document for every form."""
