"""What users pass, checked and put into the forms that the compiled layers read."""
