"""One function for each command. A job joins the rooms below it, and writes its results and reports."""
