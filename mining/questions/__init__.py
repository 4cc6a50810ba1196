"""What people ask of their visits, answered exactly. `mining` exports each question."""
