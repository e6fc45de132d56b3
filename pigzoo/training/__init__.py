"""The assigner, the loss, the recipes and one loop."""
