"""Training the judges that ship with oddrow."""
