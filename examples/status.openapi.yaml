openapi: 3.0.3
info:
  title: Service status
  version: "1.0"
servers:
  - url: https://status.example.com/v1
paths:
  /components/{name}:
    get:
      operationId: getComponent
      summary: Say whether one component is working.
      parameters:
        - name: name
          in: path
          required: true
          schema:
            type: string
            enum: [sign-in, billing, search]
      responses:
        "200":
          description: The component's state.
