module casebookwatch

go 1.21
