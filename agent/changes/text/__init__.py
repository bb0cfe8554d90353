"""From the text that a model quoted to the new bytes of one file. Nothing here touches the disk."""
