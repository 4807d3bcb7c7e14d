"""The Label tab, its menu and its dialogs."""
