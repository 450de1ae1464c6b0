"""Tables, annotations and the versioned container."""
