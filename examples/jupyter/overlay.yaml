overlay: 1.0.0
info:
  title: Corrections to the Jupyter Server API
  version: 1.0.0
actions:
  - description: The document has no operationIds, and does not say how to reach the root folder.
    target: $.paths['/api/contents/{path}'].get
    update:
      operationId: read_contents
      description: Reads a file or notebook, or lists a folder. An empty path is the root folder.

  - target: $.paths['/api/contents/{path}'].put
    update:
      operationId: save_contents
      description: Saves a file or notebook at the path, replacing any that is there, or creates a folder.

  - description: The document says that content is a string, but Jupyter takes a notebook only as an object.
    target: $.paths['/api/contents/{path}'].put.parameters[?@.in == 'body'].schema.properties.content
    update:
      type: [object, string]
      description: A notebook as an nbformat 4 object, or a file as a string. Leave it out for a folder.

  - description: Jupyter takes the name and path from the URL, so these would only confuse a model.
    target: $.paths['/api/contents/{path}'].put.parameters[?@.in == 'body'].schema.properties['name', 'path']
    remove: true
