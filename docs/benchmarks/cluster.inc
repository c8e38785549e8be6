Dask
----

``python benchmarks/cluster.py``, on two single-threaded workers. The SVM has 50 features; robust PCA
has 100 columns and rank 5. Times are on the Zen 3, and in the table the best of three. The bytes are those to and from
one worker in the whole fit, and do not grow with the rows.

============  ==========  ==========  =====  ==========  ===========  ===============
1 GB of data  In process  On workers  Ratio  Iterations  Round trips  Bytes in, out
============  ==========  ==========  =====  ==========  ===========  ===============
SVM           0.93 s      1.7 s       1.8    5           64           59 kB, 4.3 MB
Robust PCA    11.7 s      13.6 s      1.2    26          62           330 kB, 355 kB
============  ==========  ==========  =====  ==========  ===========  ===============

An iteration of robust PCA so moves 14 kB each way. The SVM sends its sample of 4.1 MB once, and about
30 kB an iteration.

From Zarr, on two workers limited to 1 GB each, the SVM fits 4 GB in 33 s and robust PCA in 173 s.
The client peaks at 307 MB.

As an estimate, not a measurement: on a 1 Gb/s link the client receives an iteration's sums from 10
machines in 5 ms or less, and from 100 in 50 ms, beside some 3 ms for each round trip. A core reads a gigabyte
in about 0.1 s. So 10 machines pay off from some 1 GB each, and 100 from some 10 GB each. The sums
grow as the square of the features: at 1,000 they are up to 8 MB a worker, which takes 0.6 s from 10
machines and 6 s from 100.
