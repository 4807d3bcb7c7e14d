"""What each view shows, as plain shapes. The window and exported figures both draw these. No Qt."""
