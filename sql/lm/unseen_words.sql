-- One row is a word of --vocab that the corpus lacks. Key: word.
select word from listed anti join totals using (word) order by word
