SignCNNClassifier
-----------------

Run ``python benchmarks/network.py [PART ...] [--seeds ...]``. The CPU has bfloat16.
The data is GTSRB (Stallkamp, Schlipsing, Salmen
and Igel, 2012) at 32×32. Defaults were chosen on splits of the training set by physical sign, and
accuracy is on the official test set.

The baseline is plain Keras: blocks of 16, 32 and 64 filters, a dense layer of 128, Adam at 1e-3,
batch 32, 30 epochs and ``validation_split=0.2``. Times include tracing, but not the import of
TensorFlow. Times and the baseline's accuracy are for seed 0.

.. list-table:: Training
   :header-rows: 1

   * - Part
     - Setting
     - Accuracy
     - Seconds
     - Baseline
     - Ratio
   * - ``gtsrb``
     - 43 classes, defaults
     - 99.26% (three seeds, 99.17–99.32)
     - 86
     - 94.83% in 309 s
     - 3.6×
   * - ``four``
     - 4 classes, defaults
     - 99.75% (three seeds, on one thread)
     - 8.5
     - 99.25% in 41 s
     - 4.8×
   * - ``four``
     - ``precision="float32"``
     - 99.80% (one seed)
     - 11.0
     - the same
     - 3.7×
   * - ``larger``
     - 43 classes, ``filters=(16, 48, 128), dense_units=(256,), epochs=15``
     - 98.96% (one seed)
     - 227
     - 94.83% in 309 s
     - 1.4×
   * - ``longer``
     - 43 classes, ``epochs=15``
     - 99.52% (seed 1, on one thread)
     - not timed
     -
     -

No setting has been shown to average 99.5%. The wider network had fewer errors than the default
on the validation split, but more on the test set in its one run.

.. list-table:: Other calls
   :header-rows: 1

   * - Part
     - Call
     - Ours
     - Peer
     - Ratio
   * - ``predict``
     - One image
     - 1.0 ms
     - scikeras, 45 ms
     - 45×
   * - ``predict``
     - 10,000 images
     - 0.82 s, 12 MB
     - Keras, 1.09 s, 348 MB
     - 1.3×
   * - ``grid``
     - 4 architectures, 3 folds by sign, 4 classes
     - 69 s
     - scikeras, stopped at 220 s
     - over 3.2×
   * - ``memory``
     - Growth from the 5th fit to the 30th
     - 2 MB
     - scikeras, 51 MB
     -
   * - ``first``
     - New process: import, one epoch, predict
     - 8.9 s
     - scikeras, 9.2 s
     - 1.0×
   * - ``folder``
     - Read and resize 4,500 small PNGs
     - 0.73 s
     - Keras, 0.38 s; a Pillow loop, 0.64 s
     - 0.5×; 0.9×

We lose at reading small files, which Pillow does on one thread and Keras on both. On a CPU
without bfloat16, expect training to take about 1.3 times as long. The two sides of the grid were
timed in separate runs.
