// Draws one panel's surface on a canvas, with WebGL 2.

const VERTEX_SHADER = `#version 300 es
  uniform mat4 clipFromScene;
  uniform float focal, limit;
  in vec3 point, color;
  in float width, error;
  out vec3 paint;
  const float OVERLAP = 1.42; // A square's diagonal, so that a rolled grid has no gaps.
  const vec4 OUT_OF_SIGHT = vec4(2, 2, 2, 1);
  void main() {
    gl_Position = error > limit ? OUT_OF_SIGHT : clipFromScene * vec4(point, 1);
    gl_PointSize = max(OVERLAP * width * focal / gl_Position.w, 1.0);
    paint = color;
  }`;

const FRAGMENT_SHADER = `#version 300 es
  precision mediump float;
  in vec3 paint;
  out vec4 pixel;
  void main() { pixel = vec4(paint, 1); }`;

function linkedProgram(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  return program;
}

export class Drawing {
  #buffers = new Map();

  /** Null if the browser has no WebGL 2. */
  static on(canvas) {
    const gl = canvas.getContext("webgl2", { antialias: false });
    return gl && new Drawing(gl);
  }

  constructor(gl) {
    this.gl = gl;
    this.program = linkedProgram(gl);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.CULL_FACE);
  }

  setSurface(panel) {
    this.panel = panel;
    this.#setAttribute("point", panel.points, 3);
    this.#setAttribute("width", panel.widths, 1);
    this.#setAttribute("error", panel.errors_deg, 1);
    if (panel.triangles) this.#upload("triangles", this.gl.ELEMENT_ARRAY_BUFFER, panel.triangles);
  }

  setColors(colors) {
    this.#setAttribute("color", colors, 3);
  }

  /** Leaves out the points whose expected error is over `limit`. */
  draw(eye, limit) {
    const { gl, panel } = this;
    const width = (gl.canvas.width = Math.round(gl.canvas.clientWidth * devicePixelRatio));
    const height = (gl.canvas.height = Math.round(gl.canvas.clientHeight * devicePixelRatio));
    const clipFromScene = eye.clipFromEye(width, height).multiply(eye.eyeFromScene());
    const uniform = (name) => gl.getUniformLocation(this.program, name);
    gl.uniformMatrix4fv(uniform("clipFromScene"), false, clipFromScene.toFloat32Array());
    gl.uniform1f(uniform("focal"), eye.focal(width, height));
    gl.uniform1f(uniform("limit"), limit);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    if (panel.triangles) gl.drawElements(gl.TRIANGLES, panel.triangles.length, gl.UNSIGNED_INT, 0);
    else gl.drawArrays(gl.POINTS, 0, panel.points.length / 3);
  }

  #upload(name, target, values) {
    if (!this.#buffers.has(name)) this.#buffers.set(name, this.gl.createBuffer());
    this.gl.bindBuffer(target, this.#buffers.get(name));
    this.gl.bufferData(target, values, this.gl.STATIC_DRAW);
  }

  /** Without values, the shader reads 0. Bytes become shares of 255. */
  #setAttribute(name, values, size) {
    const { gl } = this;
    const place = gl.getAttribLocation(this.program, name);
    if (!values) return gl.disableVertexAttribArray(place);
    const isBytes = values instanceof Uint8Array;
    this.#upload(name, gl.ARRAY_BUFFER, values);
    gl.enableVertexAttribArray(place);
    gl.vertexAttribPointer(place, size, isBytes ? gl.UNSIGNED_BYTE : gl.FLOAT, isBytes, 0, 0);
  }
}
