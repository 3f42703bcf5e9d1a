-- One row is a cell of the document $own. Key: term_id.
from cells where document = $own
