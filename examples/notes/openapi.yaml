openapi: 3.1.0
info:
  title: Notes
  version: 1.0.0
  description: >-
    A workspace of Markdown documents in folders. Start with workspace_overview or search to get ids. Call tools with
    ids, and show people paths.
  license: { name: Apache-2.0, identifier: Apache-2.0 }
servers:
  - url: /
security:
  - identity: []

paths:
  /overview:
    get:
      operationId: workspace_overview
      summary: See the workspace
      description: >-
        Lists the folders and the most recently changed documents, with their ids. Call this first to learn what the
        workspace holds. To find a document by its subject, use search.
      x-mcp-tool-annotations: { openWorldHint: false }
      responses:
        "200":
          description: The outline of the workspace.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Overview" }
        4XX: { $ref: "#/components/responses/Refused" }

  /search:
    get:
      operationId: search
      summary: Search documents
      description: >-
        Finds documents, best match first, each with a short excerpt. To read on from an excerpt, pass its id and offset
        to read_document. The reply's `mode` says how they were found: `semantic`, by meaning, or `keyword`, where a
        document's path or content must hold every word. If keywords find nothing, try fewer or shorter words.
      x-mcp-tool-annotations: { openWorldHint: false }
      parameters:
        - name: query
          in: query
          required: true
          description: One to three keywords, such as `rollback release`. Case is ignored, and part of a word matches.
          schema: { type: string, minLength: 1, maxLength: 200 }
        - name: limit
          in: query
          description: The most matches to return.
          schema: { type: integer, minimum: 1, maximum: 20, default: 5 }
        - name: mode
          in: query
          description: "`keyword` finds exact words. `semantic` falls back to it when meaning cannot be searched."
          schema: { type: string, enum: [semantic, keyword], default: semantic }
      responses:
        "200":
          description: The best matches.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Matches" }
        4XX: { $ref: "#/components/responses/Refused" }

  /documents:
    post:
      operationId: create_document
      summary: Create a document
      description: >-
        Creates a Markdown document in a folder that already exists. It never overwrites: to change a document, use
        save_document.
      x-mcp-tool-annotations: { destructiveHint: false, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path, content]
              additionalProperties: false
              properties:
                path: { $ref: "#/components/schemas/DocumentPath" }
                content: { type: string, maxLength: 100000, description: "The text, in Markdown." }
      responses:
        "201": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

  /documents/{document_id}:
    parameters:
      - $ref: "#/components/parameters/DocumentId"
    get:
      operationId: read_document
      summary: Read a document
      description: >-
        Returns up to 4,000 characters of a document, and the version that save_document needs. If the reply has
        next_offset there is more: call again with that as offset.
      x-mcp-tool-annotations: { openWorldHint: false }
      parameters:
        - name: offset
          in: query
          description: How many characters to skip. Use next_offset from the last page, or a search match's offset.
          schema: { type: integer, minimum: 0, default: 0 }
      responses:
        "200":
          description: One page of the document.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/DocumentPage" }
        4XX: { $ref: "#/components/responses/Refused" }
    put:
      operationId: save_document
      summary: Save a document
      description: >-
        Changes a document's content. Read it first to get its version. To change one passage, give that passage as
        in_place_of. Without in_place_of, content replaces the whole document, including pages you have not read.
      x-mcp-tool-annotations: { destructiveHint: true, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version, content]
              additionalProperties: false
              properties:
                version: { $ref: "#/components/schemas/VersionRead" }
                content: { type: string, maxLength: 100000, description: "The new text, in Markdown." }
                in_place_of:
                  type: string
                  minLength: 1
                  description: The passage to replace, copied exactly. It must occur only once in the document.
      responses:
        "200": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

  /documents/{document_id}/move:
    parameters:
      - $ref: "#/components/parameters/DocumentId"
    post:
      operationId: move_document
      summary: Move or rename a document
      description: >-
        Gives a document a new path, in a folder that already exists. Its id and content stay the same, and it never
        overwrites another document.
      x-mcp-tool-annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              additionalProperties: false
              properties:
                path: { $ref: "#/components/schemas/DocumentPath" }
      responses:
        "200": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

  /folders:
    post:
      operationId: create_folder
      summary: Create a folder
      description: Creates an empty folder inside one that already exists.
      x-mcp-tool-annotations: { destructiveHint: false, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              additionalProperties: false
              properties:
                path: { $ref: "#/components/schemas/FolderPath" }
                description: { $ref: "#/components/schemas/FolderDescription" }
      responses:
        "201": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

  /folders/{folder_id}:
    parameters:
      - $ref: "#/components/parameters/FolderId"
    get:
      operationId: read_folder
      summary: List a folder
      description: >-
        Lists up to 50 of the documents and folders directly inside a folder, and gives the version that save_folder
        needs. If the reply has next_offset there are more: call again with that as offset.
      x-mcp-tool-annotations: { openWorldHint: false }
      parameters:
        - name: offset
          in: query
          description: How many items to skip. Use next_offset from the last page.
          schema: { type: integer, minimum: 0, default: 0 }
      responses:
        "200":
          description: One page of the folder.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FolderPage" }
        4XX: { $ref: "#/components/responses/Refused" }
    put:
      operationId: save_folder
      summary: Save a folder's description
      description: >-
        Replaces a folder's description, and leaves its contents alone. Call read_folder first to get its version. To
        rename a folder, use move_folder.
      x-mcp-tool-annotations: { destructiveHint: true, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [version, description]
              additionalProperties: false
              properties:
                version: { $ref: "#/components/schemas/VersionRead" }
                description: { $ref: "#/components/schemas/FolderDescription" }
      responses:
        "200": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

  /folders/{folder_id}/move:
    parameters:
      - $ref: "#/components/parameters/FolderId"
    post:
      operationId: move_folder
      summary: Move or rename a folder
      description: >-
        Gives a folder a new path and takes everything inside it along; all ids stay the same. The new path must be
        free, inside a folder that already exists, and outside the folder being moved.
      x-mcp-tool-annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              additionalProperties: false
              properties:
                path: { $ref: "#/components/schemas/FolderPath" }
      responses:
        "200": { $ref: "#/components/responses/Written" }
        4XX: { $ref: "#/components/responses/Refused" }

components:
  securitySchemes:
    identity: { type: http, scheme: bearer, bearerFormat: JWT }

  parameters:
    DocumentId:
      name: document_id
      in: path
      required: true
      description: The document's id, such as `document_3`, from workspace_overview, read_folder or search.
      schema: { type: string }
    FolderId:
      name: folder_id
      in: path
      required: true
      description: The folder's id, such as `folder_2`, from workspace_overview or read_folder.
      schema: { type: string }

  responses:
    Written:
      description: The document or folder as it now stands.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Written" }
    Refused:
      description: Nothing was changed.
      content:
        application/json:
          schema:
            title: Error
            type: object
            required: [error]
            additionalProperties: false
            properties:
              error: { type: string, description: "What is wrong, and what to do next." }

  schemas:
    Id:
      type: string
      description: Starts with `document_` or `folder_`, and never changes.
    Path:
      type: string
      description: Where it is now. The root folder is `/`.
    DocumentPath:
      type: string
      maxLength: 200
      description: The full path, ending in the document's name, such as `/Product/Pricing.md`.
    FolderPath:
      type: string
      maxLength: 200
      description: The full path, ending in the folder's name, such as `/Product/Research`.
    FolderDescription:
      type: string
      maxLength: 300
      description: One line on what belongs in the folder.
    Version:
      type: integer
      description: Goes up by one with each save.
    VersionRead:
      type: integer
      minimum: 1
      description: The version you last read. If somebody has saved since, the save is refused and nothing is lost.
    NextOffset:
      type: integer
      description: The offset of the next page. Absent on the last page.

    Item:
      title: Document or folder
      type: object
      required: [id, path]
      additionalProperties: false
      properties:
        id: { $ref: "#/components/schemas/Id" }
        path: { $ref: "#/components/schemas/Path" }
        description: { $ref: "#/components/schemas/FolderDescription" }
    Written:
      title: Result of a write
      type: object
      required: [id, path, version]
      additionalProperties: false
      properties:
        id: { $ref: "#/components/schemas/Id" }
        path: { $ref: "#/components/schemas/Path" }
        description: { $ref: "#/components/schemas/FolderDescription" }
        version: { $ref: "#/components/schemas/Version" }
    Overview:
      title: Workspace overview
      type: object
      required: [folder_count, document_count, folders, recent_documents]
      additionalProperties: false
      properties:
        folder_count: { type: integer }
        document_count: { type: integer }
        folders:
          type: array
          maxItems: 50
          description: The folders nearest the root. Use read_folder to reach any others.
          items: { $ref: "#/components/schemas/Item" }
        recent_documents:
          type: array
          maxItems: 10
          description: The documents last created or saved, newest first.
          items: { $ref: "#/components/schemas/Item" }
    Matches:
      title: Search results
      type: object
      required: [mode, total, matches]
      additionalProperties: false
      properties:
        mode: { type: string, enum: [semantic, keyword], description: How the documents were found. }
        total: { type: integer, description: "How many documents match, including those not returned." }
        matches:
          type: array
          maxItems: 20
          items:
            type: object
            required: [id, path, offset, excerpt]
            additionalProperties: false
            properties:
              id: { $ref: "#/components/schemas/Id" }
              path: { $ref: "#/components/schemas/Path" }
              offset: { type: integer, description: Where the excerpt starts in the document. }
              excerpt: { type: string, maxLength: 160 }
    DocumentPage:
      title: Page of a document
      type: object
      required: [id, path, version, content, total]
      additionalProperties: false
      properties:
        id: { $ref: "#/components/schemas/Id" }
        path: { $ref: "#/components/schemas/Path" }
        version: { $ref: "#/components/schemas/Version" }
        content: { type: string, maxLength: 4000 }
        total: { type: integer, description: "The length of the whole document, in characters." }
        next_offset: { $ref: "#/components/schemas/NextOffset" }
    FolderPage:
      title: Page of a folder
      type: object
      required: [id, path, version, items, total]
      additionalProperties: false
      properties:
        id: { $ref: "#/components/schemas/Id" }
        path: { $ref: "#/components/schemas/Path" }
        description: { $ref: "#/components/schemas/FolderDescription" }
        version: { $ref: "#/components/schemas/Version" }
        items:
          type: array
          maxItems: 50
          items: { $ref: "#/components/schemas/Item" }
        total: { type: integer, description: How many items the folder holds. }
        next_offset: { $ref: "#/components/schemas/NextOffset" }
