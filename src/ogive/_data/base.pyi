from ogive._runtime.team import Team

def weight_scale(typical: float) -> float: ...

class Data:
    team: Team
    n_rows: int
    n_features: int
    n_outputs: int
    n_coordinates: int
    intercept: bool
    quadratic: bool
    sparse: bool
    total_weight: float
    null_loss: float
    baseline: float
    size: int
    n_selected_features: int
    move: float
    drift: float
    fall: float
    epsilon: float
    n_passes: int
    n_grams: int
