- id: valkey-check
  name: Check Valkey manifests
  description: Gives valkey.gomomento.com objects the verdict that admission would, with no cluster.
  language: golang
  entry: webhook check
  # A change to one file can conflict with another, so the hook reads folders and not the staged files alone.
  pass_filenames: false
  args: [.]
  files: \.(ya?ml|json)$
