"""Use cases: who may do what, in which transaction, and what each job computes."""
