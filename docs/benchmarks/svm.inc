Linear SVM
----------

``python benchmarks/linear_svm.py --limit 10 --slow-limit 2 --path-factor 5.1``. All have their
default settings, with the hinge loss and one-vs-rest. Every fit of ours is certified to 1e-4, by a
gap recomputed from its public attributes. In brackets is how far a peer's objective lies above the
optimum, if it finished. gtsrb2 is the pixels of GTSRB's limits 30 and 50 (4,470×3,072), and million
a generated 1,000,000×50.

==================  =======  ============  ===========  ===========
Set, C              Ours, s  LinearSVC     ReHLine      SVC
==================  =======  ============  ===========  ===========
cancer, 0.01        0.0027   5.1× (79%)    3.7× (160%)  5.6× (1e-4)
cancer, 1           0.0027   5.1× (130%)   3.6× (230%)  170× (2%)
cancer, 100         0.0025   5.6× (290%)   4.0× (460%)  >814×
svmguide1, 0.01     0.0027   7.0× (50%)    7.6× (51%)   12× (1e-6)
svmguide1, 1        0.003    11× (51%)     12× (47%)    213× (3e-5)
svmguide1, 100      0.0029   12× (51%)     12× (47%)    >697×
a9a, 0.01           0.012    1.9× (1e-3)   22× (1e-3)   >160×
a9a, 1              0.022    4.2× (7e-5)   25× (7e-5)   >89×
a9a, 100            0.035    49× (14%)     >58×         >58×
w8a, 0.01           0.069    2.2× (4e-4)   13× (4e-4)   >29×
w8a, 1              0.092    2.7× (4e-5)   >22×         >22×
w8a, 100            0.19     6.5× (18%)    >11×         >11×
ijcnn1, 0.01        0.016    1.6× (5e-5)   1.0× (5e-5)  >126×
ijcnn1, 1           0.014    2.3× (3e-5)   3.9× (5e-5)  >139×
ijcnn1, 100         0.014    50× (5e-3)    38× (6e-4)   >140×
usps, 0.01          0.05     16× (8%)      17× (8%)     38× (3e-5)
usps, 1             0.51     3.5× (7%)     1.3× (6%)    >4.0×
usps, 100           0.79     3.0× (250%)   1.1× (250%)  >2.5×
letter, 0.01        0.11     8.4× (3%)     5.9× (3%)    >19×
letter, 1           0.12     51× (5%)      >16×         >16×
letter, 100         0.12     71× (160%)    >16×         >16×
news20_tfidf, 0.01  0.6      2.9× (3e-4)   too large    >3.3×
news20_tfidf, 1     0.69     6.9× (1e-5)   too large    >2.9×
news20_tfidf, 100   1.1      8.9× (3%)     too large    >1.8×
gtsrb2, 0.01        0.19     8.7× (4e-3)   5.0× (4e-3)  >10×
gtsrb2, 1           0.51     9.2× (11%)    >3.9×        >3.9×
gtsrb2, 100         0.55     8.0× (2100%)  >3.6×        >3.6×
million, 0.01       0.44     >23×          >4.6×        >4.6×
million, 1          0.44     >23×          >4.5×        >4.5×
million, 100        0.4      >25×          >5.0×        >5.0×
==================  =======  ============  ===========  ===========

In geometric mean we are over 8.2× as fast as LinearSVC, and over 7.3× as fast as ReHLine.

- **Small samples.** At 100 and 1,000 rows of four of the sets the ratios to LinearSVC run from 0.17
  to 8.5, and 8 of the 24 are losses. Those fits take milliseconds, and we solve them to rounding.
- **A path of C.** ``HingeLossSVCCV`` with 10 values and 5 folds, against ``GridSearchCV`` over
  LinearSVC: 5.6× on breast cancer, 11× on svmguide1, and over 5.2× on the other eight, where it was
  stopped. Its mean scores are within 4e-4 of a grid search over ``HingeLossSVC``. Each thread holds
  a copy of its fold.
- **Growth.** Ten times the rows cost 4 to 11.3 times the time, up to 2,000,000×50. From 100,000 rows
  the peak beyond the input is 0.7 to 1.7 times the input, support vectors included.
- **Predict.** 12× LinearSVC on one row, and 1.7× to 10× on a million.
- **First call.** Fit and predict take 1.1 s after installing (2.4 s or more with a kernel), and 0.3 s
  in a later process. The import takes 0.4 s beyond scikit-learn's.

Kernel SVM
----------

``python benchmarks/kernel_svm.py``, with ``--svc-factor`` and ``--intelex-factor`` set to stop the
peers at the ratios marked ">". Input is dense, svmguide1 is standardised, and gtsrb10k is 10,000
GTSRB images of 43 classes. Intel's library may do better on Intel's processors.

===================  =======  ================  ================  ======
Set, kernel, C       Ours, s  intelex, float64  intelex, float32  SVC
===================  =======  ================  ================  ======
svmguide1, rbf, 1    0.0052   18.9×             10.5×             3.3×
svmguide1, rbf, 32   0.009    11.6×             7.1×              2.3×
svmguide1, poly, 1   0.0077   12.1×             8.1×              2.4×
svmguide1, poly, 32  0.015    8.8×              8.2×              1.5×
usps, rbf, 1         0.19     7.2×              4.7×              3.0×
usps, rbf, 32        0.19     7.0×              4.5×              3.0×
usps, poly, 1        0.18     7.2×              4.5×              3.0×
usps, poly, 32       0.19     7.1×              4.6×              3.1×
letter, rbf, 1       0.16     24.8×             21.1×             5.7×
letter, rbf, 32      0.21     19.4×             15.6×             4.7×
ijcnn1, rbf, 1       0.58     3.6×              2.9×              7.5×
ijcnn1, rbf, 32      0.9      2.9×              3.0×              5.4×
a9a, rbf, 1          1.2      3.3×              2.1×              >10.5×
a9a, rbf, 32         5.5      >4.0×             >4.0×             >10.5×
gtsrb10k, rbf, 1     3.1      >2.5×             >2.5×             >10.5×
gtsrb10k, rbf, 32    2.6      >2.5×             >2.5×             >10.5×
===================  =======  ================  ================  ======

In geometric mean we are over 6.9× as fast as scikit-learn-intelex on float64, and over 5.2× on
float32. Every gap is within 1e-4 when recomputed in float64. On up to 5,000 training rows of each
case, at least 99.98% of the predictions are those of ``SVC``.

- **Small samples.** From 100 to 1,000 rows, 1.2× to 16× ``SVC``. On 100 sparse rows of a9a, 1.4×.
- **Predict.** 18× to 45× ``SVC`` on a large batch and 2.6× to 7× on one row; 1.1× to 47× intelex on a
  batch.
- **Memory.** 200,000 generated rows of 20 features fit in 7.7 s and 580 MB beyond the input.
