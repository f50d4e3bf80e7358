import numpy as np
import pandas as pd

from twoway.models.factors import _changed_rows


def test_a_change_in_the_middle_of_a_long_vector_is_seen():
    vectors = np.zeros((2, 1536))
    old = pd.DataFrame({"embedding": list(vectors.copy())})
    vectors[1, 700] = 1
    new = pd.DataFrame({"embedding": list(vectors)})
    assert _changed_rows(old, new).tolist() == [1]
