// Starts Swagger UI on the service's own OpenAPI document.

SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  // The default validator is on another host.
  validatorUrl: null,
});
