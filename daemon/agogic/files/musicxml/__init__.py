"""Reads MusicXML scores, and plays them as a notation program would. The way in is reader.py."""
