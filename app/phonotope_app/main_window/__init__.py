"""The frame around the features: menus, toolbar, tabs, start page and status bar."""
