"""The node with a vision-language model that keeps it waiting."""

from phier_ros.msg import PredicateStates
from phier_ros.srv import FindObjects
from rclpy.time import Time
from ros_rig import FALSE, LIFTED, PATIENCE, TRUE, UNKNOWN, raw, toy_rig, wait_until
from stand_in_server import StandIn, believing

from phier_ros.inputs.topics import LATCHED

DIRTY = ["Dirty(red box)"]


def test_only_its_own_caller_waits_for_the_server(ros, toy_folder, lifted):
    def show(picture):
        """The second camera is covered."""
        rig.play_all({"open": raw(picture), "covered": raw(0 * picture)})

    with (
        StandIn(believing(lambda _: server.released.wait(PATIENCE))) as server,
        toy_rig(toy_folder, vlm="m", vlm_url=server.url, max_frame_age=60, cameras="[open, covered]") as rig,
    ):
        assert "no frame" in rig.ready().ask(DIRTY, timeout=0.1).states[0].reason
        facts = rig.listen(PredicateStates, "facts", LATCHED)
        show(lifted[False])
        rig.ask_until(lambda reply: reply.states[0].truth == FALSE, LIFTED)  # the covered camera's frame may come first
        slow = rig.send(DIRTY, timeout=PATIENCE)
        wait_until(lambda: server.requests)
        sent = rig.now()

        show(lifted[True])
        assert rig.ask_now(LIFTED).states[0].truth == TRUE
        assert rig.set("watch", [*LIFTED, "Wet(red box)"]).successful
        wait_until(lambda: facts and [one.truth for one in facts[-1].states] == [TRUE, UNKNOWN])
        late, sure = rig.ask([*DIRTY, *LIFTED], timeout=0.5).states
        assert (late.truth, "m gave no reply in time" in late.reason, sure.truth) == (UNKNOWN, True, TRUE)
        assert not slow.done()

        server.released.set()
        (state,) = rig.result(slow).states
        assert (state.truth, state.reason) == (TRUE, "answered by m")
        assert 0 < Time.from_msg(state.header.stamp).nanoseconds < sent
        (found,) = rig.call(FindObjects, "find", queries=DIRTY).answers
        assert (found.state.reason, len(found.instances)) == ("answered by m", 1)
        assert not any("wet" in one.prompt or one.picture.mean() < 50 for one in server.requests)
        assert not rig.set("vlm_url", server.url + "2").successful
