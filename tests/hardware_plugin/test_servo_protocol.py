import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.hardware_plugin.servo_protocol import LAYOUTS, Command, FrameReader, encode


@pytest.mark.parametrize(
    ("command", "values", "wire"),
    [
        (Command.MOVE, (500, 1000), "55 55 01 07 01 F4 01 E8 03 16"),
        (Command.STOP, (), "55 55 01 03 0C EF"),
        (Command.SET_TORQUE, (0,), "55 55 01 04 1F 00 DB"),
        (Command.READ_POSITION, (), "55 55 01 03 1C DF"),
        (Command.READ_POSITION, (-5,), "55 55 01 05 1C FB FF E3"),
        (Command.READ_VOLTAGE, (7400,), "55 55 01 05 1B E8 1C DA"),
    ],
)
def test_frames_match_those_worked_out_from_the_makers_rules(command, values, wire):
    assert encode(1, command, *values) == bytes.fromhex(wire)
    assert FrameReader().feed(bytes.fromhex(wire)) == [(1, command, bytes.fromhex(wire)[5:-1])]


@given(
    servo=st.sampled_from([0, 1, 0x55, 253]),
    count=st.sampled_from([-5, 0x55, 0x5555, 1000]),
    junk=st.lists(st.sampled_from([0, 1, 7, 0x55, 0xFF]), max_size=12).map(bytes),
    chunk=st.integers(1, 9),
)
def test_a_frame_is_found_after_junk_however_it_is_cut_up(servo, count, junk, chunk):
    wire, reader = junk + encode(servo, Command.READ_POSITION, count), FrameReader()
    frames = [frame for at in range(0, len(wire), chunk) for frame in reader.feed(wire[at : at + chunk])]
    assert frames == [(servo, Command.READ_POSITION, LAYOUTS[Command.READ_POSITION].pack(count))]
    assert reader.unexplained_bytes == len(junk)


def test_no_single_flipped_bit_passes():
    wire = encode(3, Command.READ_VOLTAGE, 7400)
    for bit in range(8 * len(wire)):
        spoilt = bytearray(wire)
        spoilt[bit // 8] ^= 1 << bit % 8
        assert FrameReader().feed(bytes(spoilt)) == []


PIECES = st.one_of(
    st.binary(max_size=8),
    st.tuples(st.integers(0, 253), st.integers(0, 0xFFFF), st.integers(1, 8)).map(
        lambda drawn: encode(drawn[0], Command.READ_VOLTAGE, drawn[1])[: drawn[2]]
    ),
    st.integers(0, 253).map(lambda servo: encode(servo, Command.STOP)),
)


@given(st.lists(PIECES, max_size=20).map(b"".join), st.integers(1, 12))
def test_any_stream_gives_only_frames_that_were_sent_and_accounts_for_every_byte(wire, chunk):
    reader = FrameReader()
    frames = [frame for at in range(0, len(wire), chunk) for frame in reader.feed(wire[at : at + chunk])]
    place = 0
    for servo, command, parameters in frames:
        body = bytes([servo, len(parameters) + 3, command]) + parameters
        place = wire.index(b"UU" + body + bytes([255 - sum(body) % 256]), place) + len(body) + 3
    assert reader.unexplained_bytes + sum(len(frame.parameters) + 6 for frame in frames) == len(wire)
