// The eye that all panels share, and the gestures that move it. Its axes are x right, y down and z forward.

const FILL = 0.94; // Of a panel, which leaves a margin.
const NEAREST = 0.01; // That is drawn, as a share of the distance to the pivot.
const CLOSEST = 0.02, FURTHEST = 20; // The zoom's limits, as shares of the first distance.
const DEGREES_A_PIXEL = 0.3; // A drag across a panel is about half a turn.
const ZOOM_A_PIXEL = 0.0015; // A notch of a wheel is about 15%.
const PIXELS_A_LINE = 33; // For wheels that count in lines.

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Eye {
  /** `framing` is the scene's, as framing.py describes it. */
  constructor(framing) {
    this.framing = framing;
    this.yaw = 0;
    this.pitch = 0;
    this.distance = framing.distance;
    this.pivot = new DOMPoint(0, 0, framing.distance);
  }

  /** About the scene's own vertical, and never over the top, so that the floor stays below. */
  turn(right, down) {
    const firstTilt = (Math.asin(clamp(-this.framing.up[2], -1, 1)) * 180) / Math.PI;
    this.yaw += DEGREES_A_PIXEL * right;
    this.pitch = clamp(this.pitch + DEGREES_A_PIXEL * down, -90 - firstTilt, 90 - firstTilt);
  }

  zoom(factor) {
    this.distance = clamp(this.distance * factor, CLOSEST * this.framing.distance, FURTHEST * this.framing.distance);
  }

  /** So that what lies at the pivot follows the pointer. */
  shift(right, down, canvas) {
    const metres = this.distance / this.focal(canvas.clientWidth, canvas.clientHeight);
    const step = this.rotation().inverse().transformPoint({ x: right * metres, y: down * metres });
    this.pivot = new DOMPoint(this.pivot.x - step.x, this.pivot.y - step.y, this.pivot.z - step.z);
  }

  rotation() {
    return new DOMMatrix().rotateAxisAngle(1, 0, 0, this.pitch).rotateAxisAngle(...this.framing.up, this.yaw);
  }

  eyeFromScene() {
    const { x, y, z } = this.pivot;
    return new DOMMatrix().translate(0, 0, this.distance).multiply(this.rotation()).translate(-x, -y, -z);
  }

  /** In pixels: the longest lens with which the framing fits a panel of this size. */
  focal(width, height) {
    const { left, top, right, bottom } = this.framing;
    return FILL * Math.min(width / (right - left), height / (bottom - top));
  }

  /** A perspective with the framing in its middle, and no far limit. */
  clipFromEye(width, height) {
    const { left, top, right, bottom } = this.framing;
    const across = (2 * this.focal(width, height)) / width;
    const upwards = (-2 * this.focal(width, height)) / height;
    const columns = [
      [across, 0, 0, 0],
      [0, upwards, 0, 0],
      [(-across * (left + right)) / 2, (-upwards * (top + bottom)) / 2, 1, 1],
      [0, 0, -2 * NEAREST * this.distance, 0],
    ];
    return new DOMMatrix(columns.flat());
  }
}

/** Calls `change` with a function that moves an eye, for each gesture on the canvas. */
export function watchGestures(canvas, change) {
  const pointers = new Map();

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.oncontextmenu = (event) => event.preventDefault();

  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    pointers.set(event.pointerId, event);
    const right = event.clientX - before.clientX;
    const down = event.clientY - before.clientY;
    const otherFinger = [...pointers.values()].find((pointer) => pointer !== event);
    if (otherFinger) {
      const gap = (finger) => 1 + Math.hypot(finger.clientX - otherFinger.clientX, finger.clientY - otherFinger.clientY);
      change((eye) => eye.zoom(gap(before) / gap(event)));
      change((eye) => eye.shift(right / 2, down / 2, canvas));
    } else if (event.shiftKey || event.buttons > 1) {
      change((eye) => eye.shift(right, down, canvas));
    } else {
      change((eye) => eye.turn(right, down));
    }
  };

  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_LINE);
    change((eye) => eye.zoom(Math.exp(ZOOM_A_PIXEL * pixels)));
  };
}
