-- One row is a row of the view $view.
from query_table($view) order by all
