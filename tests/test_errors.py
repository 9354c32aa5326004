from valcard.errors import suggest


def test_a_near_miss_gets_one_suggestion_whatever_its_case():
    assert suggest("SUBJETS", ["subjects", "items"]) == "Did you mean 'subjects'?"


def test_a_far_miss_lists_what_exists():
    assert suggest("zzz", ["subjects", "items"]) == "Choose from: subjects, items."
