from agogic.errors import AgogicError
from agogic.files.audio import find_synthesizer


def why_no_audio(soundfont=None):
    try:
        find_synthesizer(soundfont)
    except AgogicError as error:
        return str(error)
    return None
