"""Other libraries' detections in, and tracks out in their types. A library is imported only to make one of its own."""
