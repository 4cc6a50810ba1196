"""What people ask of their visits, answered exactly. `mining` exports each question.

finding     find                        on listing, top, filters, condensing, search and growth
shortlist   routes, overview            on finding
neighbours  next_pages, previous_pages  on matching
flows       flow                        on matching
funnels     funnel                      on matching
goals       leads_to                    on approaches, candidates and evidence
changes     trends                      on candidates and evidence
"""
