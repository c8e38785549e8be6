import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose

from sklearn_ece285.plotting import DetectionDisplay


def test_each_box_is_drawn_where_it_is_and_named_as_text(detector, unseen):
    index = np.argmax([len(it) for it in unseen.boxes])
    scene, true, names = unseen.images[index], unseen.boxes[index], ["$a_$", "$b^$", "$\\c$"]
    found = detector.predict([scene])[0]
    display = DetectionDisplay.from_estimator(detector, scene, true, display_labels=names)
    display.figure_.canvas.draw()
    assert_allclose(
        [it.get_bbox().extents for it in display.ax_.patches], np.r_[found[:, :4], true[:, :4]]
    )
    assert [it.get_text() for it in display.ax_.texts] == [
        f"{names[int(it[4])]} {it[5]:.2f}" for it in found
    ]
    assert display.ax_.get_xlim() + display.ax_.get_ylim() == (0, 157, 111, 0)
    labels_only = DetectionDisplay(scene, true_boxes=true).plot(plt.subplots()[1])
    assert [it.get_text() for it in labels_only.ax_.texts] == [f"{it:.0f}" for it in true[:, 4]]
    plt.close("all")
