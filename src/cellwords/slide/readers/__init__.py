"""One reader for each family of image files. None of them decodes a label or macro image."""
