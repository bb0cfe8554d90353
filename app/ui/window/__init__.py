"""The window around the panes: tabs, status line, menu, and the actions behind them."""
