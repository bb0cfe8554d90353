"""What the model can call. Each module that defines `TOOLS` joins the catalog."""
