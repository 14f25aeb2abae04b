import pytest

from agogic.ports.rtmidi_input import Receiver


@pytest.mark.parametrize(
    ("pieces", "messages"),
    [
        ("f07d01f7 903c40", "f07d01f7 903c40"),
        ("f07d01 0203 04f7", "f07d01020304f7"),
        ("f07d01 f7", "f07d01f7"),  # the last buffer holds only the end
        ("f07d01 f8 02f7", "f8 f07d0102f7"),  # clock may come in the middle
        ("f07d01 803c00 02f7", "f07d01f7 803c00"),  # any other status ends it
        ("f07d01 f07d02f7", "f07d01f7 f07d02f7"),
        ("0203 04f7 c005", "c005"),  # the port was opened in mid-message
    ],
)
def test_sysex_is_put_together_from_its_pieces(pieces, messages):
    receiver = Receiver(0, "keys")
    whole = [data.hex() for piece in pieces.split() for data in receiver.assemble(bytes.fromhex(piece))]
    assert whole == messages.split()
