"""One model of a record's content, and a renderer for each form."""
