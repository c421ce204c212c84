"""ogive's benchmarks. ``python -m benchmarks --help`` says how to run them.

To profile one problem::

    from benchmarks.problems import load

    task = load("ijcnn1-l2", data_folder)  # task.X, task.y
    task.objective(*task.fit())
"""
