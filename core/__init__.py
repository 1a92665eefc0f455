"""All maths, the lesson, the score sources and the file formats. Never imports Qt."""
