"""Images, video and drawing. It knows no model and no dataset."""
