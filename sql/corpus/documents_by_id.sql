-- One row is a document with the id $id. Key: document.
from documents where id = $id
