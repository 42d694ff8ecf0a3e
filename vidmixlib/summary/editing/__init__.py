"""Names and corrections: a log of edits, tied to footage and replayed over what the model found."""
