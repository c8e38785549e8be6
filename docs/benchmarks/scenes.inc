SignDetector
------------

``python benchmarks/scenes.py detector``, on the Zen 3, with seed 0. The detector learns from the
first 160 scenes of GTSDB (Houben et al., 2013), and its classifier from GTSRB; the time includes
both. It is scored on the next 80 scenes, of 1360×800, which hold 126 signs. The defaults were chosen
within the first 160. A box is right at an overlap of 0.5, and the mean average precision is over
GTSDB's three categories.

=================================  ==================  ==================
``search``                         ``sliding_window``  ``proposals``
=================================  ==================  ==================
Mean average precision             0.980               0.930
Prohibitory, danger, mandatory     1, 1, 0.939         1, 1, 0.791
Signs found, and false alarms      125, 11             122, 8
Of those found, named rightly      125                 122
Training                           447 s               456 s
A scene, on average and at worst   0.35 s, 0.38 s      0.43 s, 0.60 s
Peak memory in training            1.0 GB              1.9 GB
=================================  ==================  ==================

So few signs make these figures coarse, and they do not compare with published ones on GTSDB's full
test set. GTSRB was cut from the same recordings, so the classifier may have seen the same physical
signs.

FCNSegmenter
------------

``python benchmarks/scenes.py segmenter``, on the Zen 3, with seed 0. It learns from 200 frames of
the highway clip before index 1100, and is scored on those from 1200 on. The architecture was chosen
on frames before 1200, after an earlier one had scored 0.967 on the test frames. The peer is a U-Net
in plain Keras with the same levels, filters and epochs.

=======================  =========  ========  =======  ===========
``upsampling``           F-measure  Training  A frame  Peak memory
=======================  =========  ========  =======  ===========
``transpose`` (default)  0.975      147 s     23 ms    200 MB
``nearest``              0.972      125 s     23 ms    201 MB
``bed_of_nails``         0.977      141 s     20 ms    186 MB
``max_unpool``           0.972      137 s     26 ms    210 MB
The Keras U-Net          0.977      318 s     41 ms    1,112 MB
=======================  =========  ========  =======  ===========

With seed 1 the default scores 0.976. The U-Net is a little more accurate than the default, and was
timed in a separate run from it.
