Robust PCA
----------

``python benchmarks/robust_pca.py``. All contenders get the same float64 matrix and λ. Ours, pyrpca
and tensorly run to a residual of 1e-7, and sporco to its default of 1e-3. Objectives are taken at
(L, X − L). The planted matrices have 5% of their entries corrupted, and the noisy ones have dense
noise too. Our objective is the lowest in every row where the peers finished.

=========================  ========  ========  ========  ======  ========================
Matrix                     Ours, s   pyrpca    tensorly  sporco  pyrpca's objective, over
=========================  ========  ========  ========  ======  ========================
Escalator, 200×20,800      0.42      27×       124×      47×     1.2e-4
Escalator, transposed      0.37      22×                         1.2e-4
Table I, n = 2000          0.89      31×                         6e-8
500,000×100                2.2       33×                         1e-8
100×500,000                2.1       >47×
5000×100                   0.029     29×                         6e-8
5000×100, noisy            0.047     32×                         6e-5
10,000×20                  0.014     40×                         1.3e-3
500×500, noisy             0.32      8.2×                        3e-5
Digits, scaled             0.016     34×       92×       9.5×    2.2e-3
100×100                    0.0028    12×       60×       6.7×    2e-7
200×50                     0.0024    9.9×      50×       4.9×    6e-8
100×40                     0.0023    2.3×      25×       2.9×    3e-8
100×20                     0.0023    1.2×      15×       1.9×    1.1e-3
20×100                     0.0024    1.1×      14×       1.8×    2.6e-4
=========================  ========  ========  ========  ======  ========================

On the escalator our objective is 500,452, and the best known is 500,434.7. ``dual_gap_`` there is
1.4e-2. The smallest matrices gain little: an iteration is one small eigendecomposition and Python's
overhead, and we run on where pyrpca stops short of the optimum. pyrpca's times on this machine vary
up to twofold between runs.

In Table I of Candès et al. (n = 500 to 3000, rank n/20, 5% and 10% corrupted) the rank and the
support are exact. The error in L is at most 2.6e-7, and 2.7e-8 with ``tol=1e-8``.

===================  =======  ============  =================  ======================
Matrix               Fit, s   Transform, s  Its error from L   Fit's peak, over input
===================  =======  ============  =================  ======================
Escalator            0.46     0.30          3e-4               3.3×
100,000×100          0.65     0.20          4e-5               2.1×
20,000×30, noisy     0.057    0.089         6e-3               2.8×
1500×1500, noisy     5.2      1.0           3e-4               6.6×
100×20               0.0023   0.0004        2e-3
===================  =======  ============  =================  ======================

Peak memory includes the results. It is 2.1× on the longest matrices, where pyrpca's is 9×. Square
matrices take more, because their Gram matrix is as large as they are: 4.3× at n = 2000 in Table I.
``transform`` is slower than the fit on narrow, noisy tables. The first ``fit_transform`` after
installing compiles for about 5 s, and the first in each later process takes 0.3 s.

Video
-----

``python benchmarks/video.py``. Times include decoding. OpenCV's subtractors get our clean-up of the
mask, and each is shown with its better setting for shadows. The highway clip (Goyette et al.,
changedetection.net, 2012) has 1,699 frames of 320×240. Our defaults were chosen on it and on
generated clips, so its score is not that of unseen data.

==============================  =========  =========  ========  =======
Clip                            Method     F-measure  Frames/s  Peak MB
==============================  =========  =========  ========  =======
Highway                         ours       0.961      560       149
\                               KNN        0.957      455       28
\                               MOG2       0.827      444       29
Generated, 40 frames, 768×576   ours       0.982      61        98
\                               KNN        0.474      79        57
\                               MOG2       0.816      111       62
==============================  =========  =========  ========  =======

Most of our error on the highway is the shadow under the cars.
