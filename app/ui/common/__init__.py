"""What the panel, the dialogs and the views share."""
