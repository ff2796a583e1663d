//! Optional properties, where a dialect requires every key.

use serde_json::Value;

use super::wrapper;
use crate::dialect::Trail;
use crate::shape::{Form, Kinds, Presence, Shape, ShapeId, Shapes};

/// Null stands for an absent key. Where null is also a value that differs from absence, values go into a box.
pub(super) fn require_every_key(shapes: &mut Shapes<'_>, paths: &[(ShapeId, Vec<String>)], trail: &mut Trail<'_>) {
    for (id, path) in paths {
        let Form::Object(object) = &shapes[*id].form else { continue };
        let mut properties = object.properties.clone();
        trail.path.clone_from(path);
        for property in properties.iter_mut().filter(|property| property.presence == Presence::Optional) {
            property.presence = Presence::NullIsAbsent;
            trail.path.push(property.name.to_string());
            if !shapes.kinds(property.shape).meets(Kinds::NULL) {
                trail.note("optional, so it is sent as required and nullable; null is read as absent");
            } else if default(shapes, property.shape).is_some_and(Value::is_null) {
                trail.note("null is read as absent, which gives the default null; use UpdateDTO to tell the two apart");
            } else {
                trail.note(r#"optional and nullable, so null is read as absent and a value is sent as {"value": ...}"#);
                property.shape = shapes.push(Shape::of(wrapper("value", property.shape)));
            }
            trail.path.pop();
        }
        if let Form::Object(object) = &mut shapes[*id].form {
            object.properties = properties;
        }
    }
}

fn default<'s>(shapes: &Shapes<'s>, id: ShapeId) -> Option<&'s Value> {
    shapes[id].keyword("default").or_else(|| match shapes[id].form {
        Form::Alias(target) => default(shapes, target),
        _ => None,
    })
}
