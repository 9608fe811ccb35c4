import numpy as np
import toys
from diagnostic_msgs.msg import DiagnosticStatus
from ros_rig import raw, toy_rig


def test_diagnostics_show_the_promise_and_warn_of_other_frames(ros, certified):
    with toy_rig(certified[0]) as rig:
        rig.ready()
        rig.play(raw(toys.draw_boxes(np.random.default_rng(100))[0]))
        assert rig.ask_now(["Lifted(red box)"]).states[0].reason.startswith("not certified: Lifted")
        status, values = rig.status("certificate")
        assert (status.level, status.message) == (DiagnosticStatus.OK, "at most 20% wrong, with 90% confidence")
        assert values == {"LeftOf": "TRUE and FALSE", "Lifted": "none", "Visible": "none"}
        for seed in range(2):
            rig.play(raw(255 - toys.draw_boxes(np.random.default_rng(seed))[0]))
            rig.ask_now(["LeftOf(red box, blue box)"])
        status, _ = rig.status("certificate")
        assert (status.level, "no longer look like the certified" in status.message) == (DiagnosticStatus.WARN, True)
