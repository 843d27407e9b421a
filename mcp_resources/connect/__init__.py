"""The page on which a user connects their assistant."""
